"""The questions that `catdesign new` asks on a terminal."""
