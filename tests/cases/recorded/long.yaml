imports: [shop.py]
instructions: Ask for prices until you know enough.
tools: {price: }
window: {tokens: 1500}
output: string
