- name: each angle gets a delegate and a request of its own
  script:
    latent:
      - {_tool: assess, angle: grammar, _output: {comment: Write "your"., score: 3}}
      - {_tool: assess, angle: unsupported claims, _output: {comment: Nothing backs "fastest"., score: 2}}
      - {_tool: merge, _output: Mend the grammar and drop the boast.}
  output: {note: Mend the grammar and drop the boast., lowest_score: 2}
  expect: †usage.requests == 3
