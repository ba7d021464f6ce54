using System.Diagnostics;

namespace GcProgram.Scenarios;

/// `child=SCENARIO`: runs this program again, and prints what it prints after "child ".
static class Child
{
    public static void Run(string? scenario)
    {
        var start = new ProcessStartInfo(Environment.ProcessPath!, [typeof(Child).Assembly.Location, scenario!]);
        start.RedirectStandardOutput = true;
        using var child = Process.Start(start)!;
        while (child.StandardOutput.ReadLine() is string line) Console.WriteLine($"child {line}");
        child.WaitForExit();
        Console.WriteLine($"child status: {child.ExitCode}");
    }
}
