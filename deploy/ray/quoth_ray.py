"""For a serve.yaml whose `import_path` is `quoth_ray:build`."""

from quoth.server.replicas import Gateway, Replica, build

__all__ = ["Gateway", "Replica", "build"]
