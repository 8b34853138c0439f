/** Describes a row as handwritten SQL returns it. Its JSON columns are `unknown` until `parseStored` has read them. */
export type Unparsed<Row, JsonField extends keyof Row> = Omit<Row, JsonField> & Record<JsonField, unknown>;
