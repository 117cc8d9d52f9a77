# From the repository's root:
#   docker build -f deploy/Dockerfile -t quoth:cpu .
#   docker build -f deploy/Dockerfile -t quoth:cuda --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cu126 .
# It starts only with QUOTH_API_KEY, or with QUOTH_BEHIND_PROXY=1, which `quoth deploy` sets.
# torch's CUDA wheels bring their own libraries, so one base image serves both.
FROM python:3.12-slim
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

RUN python -m venv /opt/quoth
RUN /opt/quoth/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX" torch==2.13.0
COPY pyproject.toml setup.py README.md LICENSE model_card.md requirements.txt handler.py /opt/source/
COPY quoth /opt/source/quoth
RUN /opt/quoth/bin/pip install --no-cache-dir "/opt/source[gguf]"
RUN useradd --create-home --uid 1000 quoth

USER 1000
# The platform mounts the endpoint's repository here: a bundle, or a plain model.
ENV QUOTH_MODEL=/repository
EXPOSE 8080
ENTRYPOINT ["/opt/quoth/bin/quoth", "serve", "--host", "0.0.0.0", "--port", "8080"]
