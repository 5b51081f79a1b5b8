"""What is built on the library: two papers, the theory, the smallest secure code, preset fits."""
