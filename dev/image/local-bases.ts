import { cpSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runOrThrow, temporaryFolder } from '../processes.js';
import { findProgram, toolPath } from '../tools.js';
import { buildah, buildImage, hasImage, withContainer } from './buildah.js';

const DEBIAN = 'localhost/synclog-base-debian';
/** By the Dockerfile's build argument. */
const BASES = {
  MICROMAMBA_IMAGE: 'localhost/synclog-base-micromamba',
  GO_IMAGE: 'localhost/synclog-base-go',
  NODE_IMAGE: 'localhost/synclog-base-node',
};

// Like the real one, the image for Node has no certificate authorities where other programs would find them.
const RECIPES = `
FROM ${DEBIAN} AS MICROMAMBA_IMAGE
COPY authorities.pem /etc/ssl/certs/ca-certificates.crt
COPY micromamba /usr/local/bin/
ENV MAMBA_ROOT_PREFIX=/opt/conda

FROM ${DEBIAN} AS GO_IMAGE
COPY authorities.pem /etc/ssl/certs/ca-certificates.crt
COPY go /usr/local/go
ENV GOPATH=/go PATH=/usr/local/go/bin:$PATH

FROM MICROMAMBA_IMAGE AS node
RUN micromamba create --yes --quiet --prefix /opt/node --override-channels --channel conda-forge nodejs=22

FROM ${DEBIAN} AS NODE_IMAGE
COPY --from=node /opt/node /opt/node
COPY authorities.pem /root/
RUN ln -s /opt/node/bin/node /opt/node/bin/npm /usr/local/bin/ && useradd --uid 1000 --create-home node \\
    && echo cafile=/root/authorities.pem > /root/.npmrc
`;

async function importDebian(): Promise<void> {
  const archive = join(temporaryFolder('debian'), 'root.tar');
  await runOrThrow('mmdebstrap', ['--variant=minbase', 'bookworm', archive]);
  const path = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
  await withContainer('scratch', async (container) => {
    await buildah('add', container, archive, '/');
    await buildah('config', `--env=PATH=${path}`, container);
    await buildah('commit', container, DEBIAN);
  });
}

async function recipeFolder(): Promise<string> {
  const micromamba = findProgram('micromamba');
  if (!micromamba) throw new Error('--local-bases needs micromamba on PATH');
  const folder = temporaryFolder('bases');
  const copy = (path: string, name: string): void =>
    cpSync(realpathSync(path), join(folder, name), { recursive: true, dereference: true });
  copy(micromamba, 'micromamba');
  copy(process.env.SSL_CERT_FILE ?? '/etc/ssl/certs/ca-certificates.crt', 'authorities.pem');
  copy((await runOrThrow(toolPath('go'), ['env', 'GOROOT'])).trim(), 'go');
  writeFileSync(join(folder, 'Dockerfile'), RECIPES);
  return folder;
}

/** Makes stand-ins for the Dockerfile's base images, for a machine that reaches no registry, and gives the build's flags. */
export async function localBases(): Promise<string[]> {
  if (!(await hasImage(DEBIAN))) await importDebian();
  let folder: string | undefined;
  for (const [stage, image] of Object.entries(BASES)) {
    if (await hasImage(image)) continue;
    folder ??= await recipeFolder();
    buildImage(image, folder, [`--target=${stage}`]);
  }
  return Object.entries(BASES).map(([argument, image]) => `--build-arg=${argument}=${image}`);
}
