"""Forward convolution in two and three dimensions."""
