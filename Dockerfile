ARG NODE_IMAGE=node:22-bookworm-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2
ARG GO_IMAGE=golang:1.26

# The programs that synclog runs, at the versions that environment.yml pins for the tests.
FROM ${MICROMAMBA_IMAGE} AS tools
USER root
COPY environment.yml /tmp/environment.yml
RUN micromamba create --yes --prefix /opt/tools --override-channels --channel conda-forge tini=0.19.0 \
    $(grep -oE '(bubblewrap|git|git-lfs|gnupg|openssh|kubernetes-helm|kustomize)=.+' /tmp/environment.yml)

FROM ${GO_IMAGE} AS jsonnet
COPY environment.yml /tmp/environment.yml
RUN CGO_ENABLED=0 go install \
    "github.com/google/go-jsonnet/cmd/jsonnet@v$(sed -n 's/^ *GO_JSONNET_VERSION: //p' /tmp/environment.yml)"

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM ${NODE_IMAGE}
COPY --from=tools /opt/tools /opt/tools
COPY --from=jsonnet /go/bin/jsonnet /opt/tools/bin/
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/k8s /app/k8s
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/src/main.js /usr/local/bin/synclog \
    && install -d -o node -g node /var/cache/synclog /var/lib/synclog
# The base image has no CA certificates of its own for helm and kustomize.
ENV PATH=$PATH:/opt/tools/bin \
    SSL_CERT_FILE=/opt/tools/ssl/cacert.pem \
    NODE_ENV=production \
    SYNCLOG_HOST=0.0.0.0 \
    SYNCLOG_CACHE_DIR=/var/cache/synclog
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /var/lib/synclog
EXPOSE 8080
# tini reaps the helpers that an interrupted git leaves behind.
ENTRYPOINT ["tini", "--", "synclog"]
CMD ["serve"]
