- name: makes a badge from what the model found
  input: {text: "Kenji here, writing from Osaka."}
  script:
    latent:
      - {_tool: extract, _output: {name: Kenji, city: Osaka}}
  output: Kenji from Osaka

- name: fails if the model never gives a city
  script:
    latent:
      - {_tool: extract, _output: {name: Maria}}
  error: missing `city`
