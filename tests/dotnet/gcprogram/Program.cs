// An ordinary .NET program that makes its GC work. Each argument, NAME or NAME=VALUE, runs one
// scenario: a class in GcProgram.Scenarios with `static void Run(string? value)`.
using System.Runtime;

Console.WriteLine($"pid: {Environment.ProcessId}");
Console.WriteLine($"runtime: {Environment.Version}");
Console.WriteLine($"server: {GCSettings.IsServerGC}");
foreach (string argument in args)
{
    string[] words = argument.Split('=', 2);
    var run = Type.GetType("GcProgram.Scenarios." + words[0], false, true)?.GetMethod("Run");
    if (run == null)
    {
        Console.Error.WriteLine($"no scenario is named {words[0]}");
        return 2;
    }
    run.CreateDelegate<Action<string?>>()(words.ElementAtOrDefault(1));
}
GcProgram.Heap.Report();
return 0;
