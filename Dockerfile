# On Arm, the wheel of z3-solver needs glibc 2.38, which Debian has from trixie on.
FROM python:3.11-slim-trixie AS base
ENV PATH=/opt/dlos/bin:$PATH \
    DLOS_CACHE_DIR=/var/cache/dlos/models \
    HF_HOME=/var/cache/dlos/hub \
    XDG_DATA_HOME=/var/lib

FROM base AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/dlos \
 && pip install --no-cache-dir -c constraints.txt ".[postgres,documents]"
# The checker's download is not needed once its graph is built. The embedder, for knowledge bases, is used as it comes.
RUN HF_HOME=/tmp/hub dlos prepare \
 && dlos index examples/kb --kb /tmp/kb

FROM base
RUN useradd --uid 10001 --create-home dlos \
 && install -d -o dlos -g dlos -m 700 /var/lib/dlos
COPY --from=build /opt/dlos /opt/dlos
COPY --from=build --chown=dlos:dlos /var/cache/dlos /var/cache/dlos
USER 10001
VOLUME /var/lib/dlos
# The server refuses to start on this address until DLOS_API_KEY is set.
ENV DLOS_HOST=0.0.0.0 DLOS_PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['DLOS_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["dlos"]
CMD ["serve"]
