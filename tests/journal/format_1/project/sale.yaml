turns:
  - {calls: [{_tool: pay, amount: 30}], output: null, meta: {version: 1.0.1}}
  - {calls: [{_tool: pay, amount: 31}, {_tool: ship, item: lamp}], output: null, meta: {version: 1.0.2}}
  - {calls: [], output: Sold., meta: {version: 1.0.3}}
