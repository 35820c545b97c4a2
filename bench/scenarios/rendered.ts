… CPU of synclog, without the tool': ['s', first.cpu],
    '… runs of the tool': ['', first.runs],
    "A commit to one application's inputs": ['s', one.elapsed],
    '… runs of the tool for that': ['', one.runs],
    "A commit to nobody's inputs": ['s', none.elapsed],
    '… runs of the tool for this': ['', none.runs],
  };
}

export async function rendered(options: BenchOptions): Promise<void> {
  const apps = names(options.apps ?? 300);
  ensureTools(['helm', 'kustomize', 'bwrap']);
  for (const [title, workload] of Object.entries(RENDERED_WORKLOADS)) {
    await compareModes(`${apps.length} applications rendered by ${title}`, options, async (rig) => {
      await rig.settle();
      const floor = await Rig.use({ mode: 'embedded' }, (own) => measureFloor(own, workload, apps));
      return measure(rig, workload, apps, floor);
    });
  }
}
