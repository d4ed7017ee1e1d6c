# From the top of the repository: docker build --file deploy/Dockerfile --tag secondkey .
FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY .ci/install_uv.py uv.lock pyproject.toml README.md ./
RUN python install_uv.py /opt/uv
ENV UV_PROJECT_ENVIRONMENT=/opt/secondkey UV_COMPILE_BYTECODE=1
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-install-project
COPY agents_api agents_api
COPY approvals approvals
COPY console console
COPY templates templates
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-editable

FROM python:3.13-slim-trixie
# pg_dump and pg_restore, for `secondkey backup` and `secondkey restore`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home secondkey
COPY --from=build /opt/secondkey /opt/secondkey
ENV PATH=/opt/secondkey/bin:$PATH
USER 10001
WORKDIR /home/secondkey
EXPOSE 8000
ENTRYPOINT ["secondkey"]
CMD ["web", "--host", "0.0.0.0"]
