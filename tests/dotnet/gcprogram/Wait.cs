namespace GcProgram.Scenarios;

/// `wait[=FILE]`: prints "waiting" and FILE, then waits for that file to exist, or else for a line on
/// standard input, which it echoes.
static class Wait
{
    public static void Run(string? file)
    {
        Console.WriteLine($"waiting {file}");
        if (file == null)
            Console.WriteLine($"read: {Console.ReadLine()}");
        else
            while (!File.Exists(file)) Thread.Sleep(5);
    }
}
