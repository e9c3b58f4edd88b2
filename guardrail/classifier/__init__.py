"""The guard that Foreclick trains. It takes plain values and knows nothing of Django."""
