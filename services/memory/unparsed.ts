/** A row as handwritten SQL returns it: its JSON columns are `unknown` until `parseStored` has read them. */
export type Unparsed<Row, JsonField extends keyof Row> = Omit<Row, JsonField> & Record<JsonField, unknown>;
