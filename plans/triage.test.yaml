- name: a double charge is urgent billing
  input: {ticket: I was charged twice for March.}
  script:
    latent:
      - {_tool: classify, ticket: I was charged twice for March., _output: {topic: billing, urgent: true}}
  output: {topic: billing, urgent: true}

- name: a topic that isn't listed never gets through
  input: {ticket: "Is there a dark mode?"}
  script:
    latent:
      - {_tool: classify, _output: {topic: design, urgent: false}}
  error: BadResult
