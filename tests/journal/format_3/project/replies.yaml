latent: [{_output: small}]
turns:
  - {calls: [{_tool: ship, item: lamp}], output: null}
  - {output: Sold.}
