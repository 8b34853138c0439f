// Finds the SQL that the source passes to `Sql.query`, with the type of row that each call expects.
import { join, relative } from 'node:path';
import { globSync } from 'tinyglobby';
import ts from 'typescript';
import { isoTime, opaque } from '#platform/database/database';
import { ROOT } from './processes.js';

const DATABASE = join(ROOT, 'platform/database/database.ts');
const SHARED_HELPERS = { isoTime, opaque };
const EXEMPTION = /\/\/ unchecked-sql: \S/;

export function statementsIn(folders) {
  const { options } = ts.getParsedCommandLineOfConfigFile(join(ROOT, 'tsconfig.json'), {}, ts.sys);
  const paths = globSync(
    folders.map((folder) => `${folder}/**/*.ts`),
    { cwd: ROOT, absolute: true },
  ).filter((path) => /\.query\b/.test(ts.sys.readFile(path)));
  const program = ts.createProgram(paths, options);
  const checker = program.getTypeChecker();
  const statements = [];
  const visit = (node) => {
    if (isQuery(node, checker) && !isExempt(node)) statements.push(statementOf(node, checker));
    ts.forEachChild(node, visit);
  };
  for (const path of paths) visit(program.getSourceFile(path));
  return statements;
}

function isQuery(node, checker) {
  if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression)) return false;
  if (node.expression.name.text !== 'query') return false;
  return checker.getResolvedSignature(node)?.declaration?.getSourceFile().fileName === DATABASE;
}

const lineOf = (node) => node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line;
const isExempt = (call) => EXEMPTION.test(call.getSourceFile().text.split('\n')[lineOf(call) - 1]);

function statementOf(call, checker) {
  const place = `${relative(ROOT, call.getSourceFile().fileName)}:${lineOf(call) + 1}`;
  const [row] = checker.getTypeArguments(checker.getAwaitedType(checker.getTypeAtLocation(call)));
  const fields = checker.getPropertiesOfType(row).map((field) => ({
    name: field.name,
    kind: kindOf(checker.getTypeOfSymbol(field), checker),
    isOptional: !!(field.flags & ts.SymbolFlags.Optional),
  }));
  try {
    return { place, fields, texts: textsOf(call.arguments[0], checker, new Map()) };
  } catch (error) {
    return { place, unreadable: error.message };
  }
}

function kindOf(declared, checker) {
  if (declared.flags & ts.TypeFlags.Unknown) return 'unknown';
  const type = checker.getNonNullableType(declared);
  if (checker.isArrayType(type)) return `${kindOf(checker.getTypeArguments(type)[0], checker)}[]`;
  const primitives = {
    string: checker.getStringType(),
    number: checker.getNumberType(),
    boolean: checker.getBooleanType(),
  };
  const primitive = Object.keys(primitives).find((name) => checker.isTypeAssignableTo(type, primitives[name]));
  return primitive ?? type.symbol?.name ?? checker.typeToString(type);
}

const combinations = (lists) =>
  lists.reduce((heads, list) => heads.flatMap((head) => list.map((item) => [...head, item])), [[]]);

/** Every text that an expression can have. `bound` holds the arguments of the functions that are being followed. */
function textsOf(node, checker, bound) {
  const within = (part) => textsOf(part, checker, bound);
  if (ts.isStringLiteralLike(node)) return [node.text];
  if (ts.isParenthesizedExpression(node)) return within(node.expression);
  if (ts.isConditionalExpression(node)) return [...within(node.whenTrue), ...within(node.whenFalse)];
  if (ts.isTemplateExpression(node)) {
    const spans = node.templateSpans.map((span) => within(span.expression).map((text) => text + span.literal.text));
    return combinations(spans).map((parts) => node.head.text + parts.join(''));
  }

  const declaration = checker.getSymbolAtLocation(ts.isCallExpression(node) ? node.expression : node)?.valueDeclaration;
  if (bound.has(declaration)) return [bound.get(declaration)];
  const isOwnConstant =
    declaration?.getSourceFile() === node.getSourceFile() &&
    ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Const &&
    declaration.initializer;
  if (ts.isCallExpression(node)) {
    const helper = SHARED_HELPERS[node.expression.getText()];
    const calls = () => combinations(node.arguments.map(within));
    if (helper) return calls().map((texts) => helper(...texts));
    if (isOwnConstant && ts.isArrowFunction(declaration.initializer)) {
      const { parameters, body } = declaration.initializer;
      const bind = (texts) => new Map([...bound, ...texts.map((text, index) => [parameters[index], text])]);
      return calls().flatMap((texts) => textsOf(body, checker, bind(texts)));
    }
  } else if (isOwnConstant && !ts.isNumericLiteral(declaration.initializer)) return within(declaration.initializer);

  const type = checker.getTypeAtLocation(node);
  const members = type.isUnion() ? type.types : [type];
  // A word, such as a table's name or a direction, may come from anywhere. A piece of SQL may not.
  if (members.every((member) => member.isLiteral() && /^[\w.:-]*$/.test(member.value)))
    return members.map(({ value }) => String(value));
  throw new Error(node.getText().slice(0, 60));
}
