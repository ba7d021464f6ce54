using System.Xml.Linq;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Parsers;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;

namespace Judge.Commands;

/// `readings TRACE MANIFEST`: a line for each event, with its fields as read in each way that TraceEvent
/// has: by its built-in parsers, from the trace's metadata, and from the manifest.
static class Readings
{
    public static void Run(string[] arguments)
    {
        var lines = new List<Dictionary<string, object?>>();
        var providers = new Dictionary<(string Name, int Version), Guid>();
        Read(arguments[0], builtIn: false, _ => { }, (_, data, parser) =>
        {
            providers[(data.ProviderName, data.Version)] = data.ProviderGuid;
            lines.Add(new()
            {
                ["provider"] = data.ProviderName,
                ["id"] = (int)data.ID,
                ["version"] = data.Version,
                ["level"] = data.Level,
                ["keywords"] = (ulong)data.Keywords,
                ["payload"] = Convert.ToHexStringLower(data.EventData()),
                ["metadata"] = parser == "dynamic" ? FieldsOrError(data) : null,
            });
        });

        Read(arguments[0], builtIn: true, AddRundownParser, (index, data, parser) =>
        {
            if (parser.StartsWith("clr")) lines[index]["built-in"] = FieldsOrError(data);
        });

        // TraceEvent holds one provider in a manifest, and one version of each event.
        var manifest = XDocument.Load(arguments[1]);
        foreach (var version in providers.GroupBy(provider => provider.Key.Version))
        {
            void AddManifests(TraceEventDispatcher source)
            {
                foreach (var (key, guid) in version) source.Dynamic.AddDynamicProvider(Extract(manifest, key.Name, guid, key.Version));
            }
            Read(arguments[0], builtIn: false, AddManifests, (index, data, _) =>
            {
                if (data.Version == version.Key && data.TaskName == Marker) lines[index]["manifest"] = FieldsOrError(data);
            });
        }
        lines.ForEach(Output.Line);
    }

    static void AddRundownParser(TraceEventDispatcher source) => new ClrRundownTraceEventParser(source).All += _ => { };

    /// The task of every event in an extract, which shows that the trace's metadata did not decode it.
    const string Marker = "FromManifest";

    static ProviderManifest Extract(XDocument manifest, string name, Guid guid, int version)
    {
        var provider = new XElement(manifest.Descendants().First(element =>
            element.Name.LocalName == "provider" && (string?)element.Attribute("name") == name));
        IEnumerable<XElement> All(string tag) => provider.Descendants().Where(element => element.Name.LocalName == tag).ToList();
        static int Number(XAttribute? text) =>
            text == null ? 0 : Convert.ToInt32(text.Value.Trim(), text.Value.Contains('x', StringComparison.OrdinalIgnoreCase) ? 16 : 10);

        provider.SetAttributeValue("guid", guid);  // A nettrace file has none; TraceEvent derives one from the name.
        All("event").Where(element => Number(element.Attribute("version")) != version).Remove();
        foreach (var element in All("event"))
        {
            element.SetAttributeValue("value", Number(element.Attribute("value")));
            element.SetAttributeValue("task", Marker);
        }
        // It also reads an array or a struct as one value, and ignores a string's length. So a template
        // ends where one of those begins.
        foreach (var template in All("template"))
        {
            template.Elements().SkipWhile(field => field.Name.LocalName == "data" && field.Attribute("count") == null &&
                (field.Attribute("length") == null || (string?)field.Attribute("inType") == "win:Binary")).Remove();
        }

        var stream = new MemoryStream();
        provider.Save(stream);
        stream.Position = 0;
        return new ProviderManifest(stream);
    }

    static void Read(string trace, bool builtIn, Action<TraceEventDispatcher> prepare, Action<int, TraceEvent, string> visit)
    {
        using var source = new EventPipeEventSource(trace);
        prepare(source);
        int index = 0;
        Parsers.Process(source, builtIn, (data, parser) =>
        {
            if (data.ProviderName != "GCEvents-EventPipe") visit(index++, data, parser);  // The closing record.
        });
        if (source.EventsLost != 0) throw new InvalidDataException($"{source.EventsLost} events were lost");
    }

    static object FieldsOrError(TraceEvent data)
    {
        try
        {
            return Fields.Of(data);
        }
        catch (Exception error)
        {
            return error.ToString();
        }
    }
}
