# The servers and programs that the tests, the demo and the benchmark run.
# dev/tools.ts installs each one that is needed and not on PATH into .tools/, by itself.
name: synclog
channels:
  - conda-forge
  - nodefaults
dependencies:
  - age=1.3.1
  - bubblewrap=0.11.1
  - docker-compose=5.5.1
  - etcd=3.4.16
  - git=2.55.0
  - git-lfs=3.7.1
  - gnupg=2.5.18
  - go-nocgo=1.26.3
  - go-sops=3.13.1
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
  - kustomize=5.8.1
  - maven=3.9.16
  - minio-server=2025.01.20.14.49.07
  - openjdk=21
  - openssh=10.5p1
  - openssl=3.6.5
  - postgresql=18.6
# conda-forge has no go-jsonnet, so Go builds it from its module.
variables:
  GO_JSONNET_VERSION: 0.22.0
