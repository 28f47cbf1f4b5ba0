description: Turn a title into the address of a blog post.
# The model runs `slugify` until slugs.py registers a function of that name. This file stays the same.
# To have the model run it again: agentrun plans/slug.yaml --latent slugify
imports: [slugs.py]
input:
  properties:
    title: {type: string, default: Ten Tips for Crème Brûlée}
tools:
  slugify:
    description: Write the title in lower-case ASCII, with hyphens between the words.
    properties: {title: string}
    _output: {type: string, pattern: "^[a-z0-9-]+$"}
plan:
  - {_tool: slugify, title: †input.title, _outputPath: †state.slug}
  - {_tool: std.format, template: "/blog/{slug}", slug: †state.slug, _outputPath: †state.address}
return: †state.address
