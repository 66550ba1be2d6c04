"""The checks that concern a document as such. Limits and hazards are those of `rules`."""
