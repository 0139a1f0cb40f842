installStrategy: Placements
environments: []
optIn: {enabled: false}
placements:
  bench/ours: {policy: install}
