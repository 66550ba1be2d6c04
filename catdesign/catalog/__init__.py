"""C++ text to facts: components, examples and limits of a catlass tree."""
