// Prints each export of the TypeScript SDK, and each member that the SDK declares on one.
import ts from "typescript";

const entry = "client/ts/dist/index.d.ts";
const program = ts.createProgram([entry], { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, types: [] });
const checker = program.getTypeChecker();
const isOurs = (symbol) => symbol.declarations?.some((d) => d.getSourceFile().fileName.includes("client/ts/dist/"));
const isHidden = (symbol) => symbol.name.startsWith("#") || symbol.declarations.some((d) => ts.getCombinedModifierFlags(d) & ts.ModifierFlags.NonPublicAccessibilityModifier);

for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)))) {
  console.log(`typescript ${exported.name}`);
  const symbol = checker.getAliasedSymbol(exported);
  if (!(symbol.flags & ts.SymbolFlags.Type)) continue;
  for (const member of checker.getDeclaredTypeOfSymbol(symbol).getProperties()) {
    if (isOurs(member) && !isHidden(member)) console.log(`typescript ${exported.name}.${member.name}`);
  }
}
