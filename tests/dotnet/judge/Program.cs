// Reads traces with TraceEvent, the library behind PerfView and the dotnet tools, and prints what it
// saw as JSON. A subcommand is a class in Judge.Commands with `static void Run(string[] arguments)`.
using Judge;

var run = args.Length == 0 ? null : Type.GetType("Judge.Commands." + args[0], false, true)?.GetMethod("Run");
if (run == null)
{
    Console.Error.WriteLine("usage: judge SUBCOMMAND ARGUMENT...");
    return 2;
}

try
{
    run.CreateDelegate<Action<string[]>>()(args[1..]);
    return 0;
}
catch (Exception error)
{
    Console.Error.WriteLine(error);
    return 1;
}
finally
{
    Output.Flush();
}
