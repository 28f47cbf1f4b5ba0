turns:
  - {calls: [{_tool: std.remember, text: The customer lives in Zanzibar.}], output: null, meta: {version: 1.0.1}}
  - {calls: [], output: Welcome., meta: {version: 1.0.2}}
