# The server. See docs/deploying.md.
FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python3 -m venv /opt/auricle && /opt/auricle/bin/pip install --no-cache-dir "/source[server]"

FROM python:3.12-slim
COPY --from=build /opt/auricle /opt/auricle
RUN useradd --uid 1000 --create-home auricle && install -d -o auricle -g auricle -m 700 /models
ENV PATH=/opt/auricle/bin:$PATH \
    HF_HOME=/models/huggingface \
    AURICLE_CACHE=/models/auricle \
    AURICLE_SERVE_HOST=0.0.0.0 \
    AURICLE_SERVE_PORT=8000
USER 1000
VOLUME /models
EXPOSE 8000
# The first start downloads the models.
HEALTHCHECK --start-period=30m CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['AURICLE_SERVE_PORT'])); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["auricle"]
CMD ["serve"]
