"""Object detection on a CPU with HMAX features."""
