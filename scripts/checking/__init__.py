"""The parity test, on random models of each family. `scripts/gpu-check` and the tests share it."""
