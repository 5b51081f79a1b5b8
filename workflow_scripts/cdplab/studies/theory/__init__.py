"""What the best possible test achieves on a memoryless channel."""
