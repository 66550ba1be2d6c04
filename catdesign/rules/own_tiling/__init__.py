"""What attention and convolution share. Each kernel is a row of facts, and GEMM tile rules do not apply."""
