- name: a draft with faults is revised
  script:
    latent:
      - {_tool: draft, _output: Exports are better.}
      - {_tool: critique, _output: [It doesn't mention images.]}
      - {_tool: revise, text: Exports are better., _output: Exports now include images. Try one today.}
  output: Exports now include images. Try one today.

- name: a good draft is left alone
  script:
    latent:
      - {_tool: draft, _output: Exports now include images. Try one today.}
      - {_tool: critique, _output: []}
  output: Exports now include images. Try one today.
  expect: †calls[2].status == 'skipped'
