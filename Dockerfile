# One image for the studio, the workers and every other command. docs/deployment.md says how to use it.
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
# Building the wheel builds the pages too, so the image itself needs no Node.
RUN UV_PROJECT_ENVIRONMENT=/opt/wayline uv sync --locked --no-dev --no-editable --all-extras

FROM python:3.11-slim
RUN useradd --create-home wayline && install --directory --owner wayline --mode 700 /data
COPY --from=build /opt/wayline /opt/wayline
ENV PATH=/opt/wayline/bin:$PATH WAYLINE_HOME=/data
USER wayline
WORKDIR /data
VOLUME /data
EXPOSE 3100
ENTRYPOINT ["wayline"]
CMD ["studio", "--host", "0.0.0.0", "--no-browser"]
