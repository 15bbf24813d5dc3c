"""What the tests share: mounts, servers and peers."""
