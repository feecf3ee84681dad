# From the project's root: docker build -f docker/Dockerfile -t hmax .

# Any glibc image with python3 (3.11 or later) and its venv module.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
ENV PATH=/opt/hmax/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/hmax
WORKDIR /source

# The dependencies have a layer of their own, which a change to the code does not rebuild.
COPY pyproject.toml constraints.txt ./
RUN python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
    | pip install --quiet --constraint constraints.txt --requirement /dev/stdin
COPY . .
RUN pip install --quiet --no-deps .

# Compile the kernels for this CPU. On another, the server compiles them in memory as it starts.
ENV NUMBA_CACHE_DIR=/opt/hmax/kernels
RUN python -c 'import hmax, sys; [hmax.load(path).warm_up() for path in sys.argv[1:]]' \
        model_store/*.safetensors \
    && chmod -R a+rX /opt/hmax/kernels

FROM ${BASE_IMAGE}
# The official images come without the standard library's bytecode, which slows every start.
RUN python3 -m compileall -q -x 'site-packages|/tests?/' "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && install -d -o 10001 -g 0 -m 0775 /models
COPY --from=build /opt/hmax /opt/hmax
ENV PATH=/opt/hmax/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/hmax/kernels \
    HMAX_HOST=0.0.0.0 \
    HMAX_MODEL_STORE=/models
USER 10001:0
VOLUME /models
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('HMAX_PORT') or 8000)); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["hmax"]
CMD ["serve"]
