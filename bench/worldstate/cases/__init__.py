"""Cases: from world files or the official dataset, and back."""
