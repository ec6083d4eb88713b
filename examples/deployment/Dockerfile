# An image of the command, with the native library. In the root of a checkout:
#
#   docker build -f examples/deployment/Dockerfile -t tfgopher .
#   docker run -p 127.0.0.1:8501:8501 -v "$PWD/models/digits:/models/model:ro" tfgopher
#
# To ship a service of your own, build it in the first stage too, and make it the entry point.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN go build -trimpath -ldflags=-w -o /opt/bin/tfgopher ./cmd/tfgopher
RUN XDG_CACHE_HOME=/opt/cache /opt/bin/tfgopher install

FROM debian:bookworm-slim
# Buckets and the model hub are reached over HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/cache /opt/cache
COPY --from=build /opt/bin/tfgopher /usr/local/bin/
# Only /tmp is written to.
ENV XDG_CACHE_HOME=/opt/cache HF_HOME=/tmp/huggingface
# This is nobody. Kubernetes needs the number to tell that it is not root.
USER 65534:65534
EXPOSE 8500 8501
ENTRYPOINT ["tfgopher", "serve", "--address=0.0.0.0"]
CMD ["/models/model"]
