- name: two messages
  input: {texts: [Charged twice. ann@example.com, No sound.]}
  output: [billing, bug]
  rubric: Each message has a topic.
