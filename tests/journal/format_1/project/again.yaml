turns:
  - {calls: [], output: Welcome back., meta: {version: 1.0.3}}
latent:
  - {_tool: guess, _output: green}
