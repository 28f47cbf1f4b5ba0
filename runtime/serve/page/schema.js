// Reading JSON Schema, as far as a form and a result need it.

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

// With `$ref` followed, and "this or null" reduced to this.
export function plain(schema, root) {
  if (!isObject(schema)) return {};
  const { $ref, anyOf, ...rest } = schema;
  if ($ref) return { ...plain(root?.$defs?.[$ref.split("/").pop()], root), ...rest };
  const options = anyOf?.filter((option) => option.type !== "null");
  if (options?.length === 1) return { ...plain(options[0], root), ...rest, isNullable: anyOf.length > 1 };
  const types = [schema.type].flat().filter((type) => type !== "null");
  if (Array.isArray(schema.type) && types.length === 1) return { ...schema, type: types[0], isNullable: true };
  return "const" in schema ? { ...schema, enum: [schema.const] } : schema;
}

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
