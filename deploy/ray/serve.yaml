# serve run serve.yaml
http_options:
  host: 127.0.0.1  # any other needs QUOTH_API_KEY, or QUOTH_BEHIND_PROXY=1
  port: 8080
logging_config:
  enable_access_log: false  # it would hold query strings, and with them users' text
applications:
  - name: quoth
    import_path: quoth.server.replicas:build
    args:
      model: HuggingFaceTB/SmolLM2-1.7B-Instruct
    deployments:
      - name: Replica
        ray_actor_options:
          num_cpus: 2  # also the replica's threads; add num_gpus: 1 for a GPU
        autoscaling_config:
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 4
