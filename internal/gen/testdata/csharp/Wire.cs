using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Muster.Protobuf;

namespace Muster.Tests
{
    // The C# end of the round trips in csharp_test.go.
    public static class Wire
    {
        // One of each type, by name. Each is used for every line, so whatever outlives a Clear shows.
        static SortedDictionary<string, IMessage> Instances()
        {
            var all = typeof(Wire).Assembly.GetTypes().Where(type => type.IsClass && typeof(IMessage).IsAssignableFrom(type));
            return new SortedDictionary<string, IMessage>(all.Select(type => (IMessage)Activator.CreateInstance(type)).ToDictionary(m => m.TypeName), StringComparer.Ordinal);
        }

        // Answers each line "TYPE HEX" with "malformed", or "DUMP HEX ALLOCATED": the values, the bytes of a copy, and what a second time allocates.
        [Test]
        public static void Echo()
        {
            SortedDictionary<string, IMessage> messages = Instances(), copies = Instances();
            var w = new Writer();
            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = line.Split(' ');
                IMessage message = messages[words[0]], copy = copies[words[0]];
                byte[] padded = Hex.Parse("ff" + words[1] + "0800");
                Action round = () =>
                {
                    Messages.Copy(message.Decode(padded, 1, padded.Length - 3), copy);
                    w.Reset();
                    copy.WriteTo(w);
                };
                try
                {
                    round();
                    Console.WriteLine(Dump.Of(message) + " " + Hex.Of(w.ToArray()) + " " + Check.Allocated(round));
                }
                catch (MalformedException)
                {
                    Console.WriteLine("malformed");
                }
            }
        }

        // Prints lines "TYPE DUMP HEX" for messages that are filled through their public members. It takes a seed and a count.
        [Test]
        public static void Invent(string[] args)
        {
            var random = new Random(int.Parse(args[0]));
            foreach (IMessage kind in Instances().Values)
            {
                for (int i = 0; i < int.Parse(args[1]); i++)
                {
                    var message = (IMessage)Make(kind.GetType(), random, 0);
                    Console.WriteLine(message.TypeName + " " + Dump.Of(message) + " " + Hex.Of(message.ToByteArray()));
                }
            }
        }

        static object Make(Type type, Random random, int depth)
        {
            var bits = new byte[8];
            random.NextBytes(bits);
            long number = BitConverter.ToInt64(bits, 0) >> random.Next(64);
            if (type.IsEnum) return Enum.ToObject(type, (int)number);
            if (type == typeof(bool)) return number < 0;
            if (type == typeof(int)) return (int)number;
            if (type == typeof(uint)) return (uint)number;
            if (type == typeof(long)) return number;
            if (type == typeof(ulong)) return (ulong)number;
            if (type == typeof(float)) return BitConverter.ToSingle(bits, 0);
            if (type == typeof(double)) return BitConverter.ToDouble(bits, 0);
            if (type == typeof(Bytes)) return (Bytes)bits.Take(random.Next(9)).ToArray();
            if (type == typeof(string)) return string.Concat(bits.Take(random.Next(9)).Select(b => new[] { "a", "\0", "é", "剑", "😀", "\ud800" }[b % 6]));

            object message = Activator.CreateInstance(type);
            foreach (MemberInfo member in Dump.Members(message).OrderBy(m => m.Name, StringComparer.Ordinal))
            {
                if (depth == 3 || random.Next(2 + depth) > 0) continue;
                object held = Dump.Get(member, message);
                Func<int, object> argument = i => Make(held.GetType().GetGenericArguments()[i], random, depth + 1);
                if (held is IList) for (int n = random.Next(4); n > 0; n--) ((IList)held).Add(argument(0));
                else if (held is IDictionary) ((IDictionary)held)[argument(0)] = argument(1);
                else if (member is FieldInfo) ((FieldInfo)member).SetValue(message, Make(((FieldInfo)member).FieldType, random, depth + 1));
                else ((PropertyInfo)member).SetValue(message, Make(((PropertyInfo)member).PropertyType, random, depth + 1));
            }
            return message;
        }
    }
}
