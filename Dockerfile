ARG PYTHON_IMAGE=python:3.11-slim

FROM ${PYTHON_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /src

# Dependencies come first, so that a change to the source reuses this layer.
# pip and the build back end stay in a venv of their own, which the image does not get.
COPY requirements.lock deploy/build.lock ./
RUN python -m venv /opt/build \
 && python -m venv --without-pip /opt/claimwatch \
 && /opt/build/bin/pip install --require-hashes --requirement build.lock \
 && /opt/build/bin/pip --python /opt/claimwatch/bin/python install --require-hashes --requirement requirements.lock

COPY pyproject.toml README.md ./
COPY exporter exporter
RUN /opt/build/bin/hatchling build --target wheel \
 && /opt/build/bin/pip --python /opt/claimwatch/bin/python install --no-index dist/*.whl

FROM ${PYTHON_IMAGE}
COPY --from=build /opt/claimwatch /opt/claimwatch
# The base has no bytecode for the standard library, and a read-only pod would compile it at every start.
RUN /opt/claimwatch/bin/claimwatch --help
ENV PATH=/opt/claimwatch/bin:$PATH \
    PYTHONDONTWRITEBYTECODE=1 \
    PYTHONUNBUFFERED=1 \
    CLAIMWATCH_LISTEN=:9753
# A number, so that the kubelet can tell that it is not root. Any other works too.
USER 65532:65532
EXPOSE 9753
ENTRYPOINT ["claimwatch"]
CMD ["serve"]
