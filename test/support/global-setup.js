// Runs once, in jest's main process. Test files ask it over HTTP for the shared servers, which it starts on first need.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { tsImport } from 'tsx/esm/api';

export default async function setUp() {
  const { pathWithTools } = await tsImport('../../dev/tools.ts', import.meta.url);
  const { ServerSet, standingServers } = await tsImport('../../dev/server-set.ts', import.meta.url);
  const standing = standingServers();
  const servers = new ServerSet();

  const directory = createServer(async (request, response) => {
    const name = request.url.slice(1);
    response.setHeader('connection', 'close');
    try {
      response.end(JSON.stringify(standing?.[name] ?? (await servers.address(name))));
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  });
  await once(directory.listen(0, '127.0.0.1'), 'listening');

  process.env.PATH = pathWithTools();
  process.env.SYNCLOG_TEST_SERVERS = `http://127.0.0.1:${directory.address().port}`;
  globalThis.stopSharedServers = async () => {
    directory.close();
    await servers.stop();
  };
}
