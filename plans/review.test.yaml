- name: gives the comment and the score
  input: {text: Its fine., angle: grammar}
  script:
    latent:
      - {_tool: assess, angle: grammar, _output: {comment: An apostrophe is missing., score: 3}}
  output: {comment: An apostrophe is missing., score: 3}
