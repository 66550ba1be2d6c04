"""A reader for as much C++ as catlass's declarations use."""
