namespace GcProgram.Scenarios;

/// `libraries`: prints the GC libraries that are loaded.
static class Libraries
{
    public static void Run(string? _)
    {
        var files = File.ReadLines("/proc/self/maps").Select(line => Path.GetFileName(line));
        var gcs = files.Where(file => file.StartsWith("libclrgc") || file.StartsWith("libgcevents-")).Distinct().Order();
        Console.WriteLine($"libraries: [{string.Join(' ', gcs)}]");
    }
}
