using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

namespace Muster.Tests
{
    /// <summary>Marks a public static method that Runner can call. It takes nothing, or a string[].</summary>
    [AttributeUsage(AttributeTargets.Method)]
    public sealed class TestAttribute : Attribute { }

    /// <summary>
    /// The entry of the programs that Go tests build. "Class.Method ARG..." runs one test, "Class" those of a class
    /// that take nothing, and no argument all that take nothing. Verdicts go to standard error, so a test has
    /// standard input and output to itself. It exits 1 if a test fails or none matches.
    /// </summary>
    public static class Runner
    {
        public static int Main(string[] args)
        {
            string wanted = args.FirstOrDefault();
            int ran = 0, failed = 0;
            foreach (MethodInfo test in typeof(Runner).Assembly.GetTypes().SelectMany(type => type.GetMethods()))
            {
                if (!test.IsDefined(typeof(TestAttribute))) continue;
                string name = test.DeclaringType.Name + "." + test.Name;
                bool takesArgs = test.GetParameters().Length > 0;
                if (name != wanted && (takesArgs || wanted != null && wanted != test.DeclaringType.Name)) continue;
                ran++;
                try
                {
                    test.Invoke(null, takesArgs ? new object[] { args.Skip(1).ToArray() } : null);
                    Console.Error.WriteLine("ok   " + name);
                }
                catch (TargetInvocationException e)
                {
                    failed++;
                    Console.Error.WriteLine("FAIL " + name + ": " + e.InnerException);
                }
            }
            if (ran == 0) Console.Error.WriteLine("no test matches " + wanted);
            return ran > 0 && failed == 0 ? 0 : 1;
        }
    }

    public static class Check
    {
        public static void True(bool condition, string what)
        {
            if (!condition) throw new Exception("not so: " + what);
        }

        public static void Equal<T>(T want, T got, string what = "the value")
        {
            if (!EqualityComparer<T>.Default.Equals(want, got)) throw new Exception(what + " is " + got + ", want " + want);
        }

        public static T Throws<T>(Action action) where T : Exception
        {
            try
            {
                action();
            }
            catch (T e)
            {
                return e;
            }
            throw new Exception("no " + typeof(T).Name + " was thrown");
        }

        /// <summary>The bytes that this thread allocates in action.</summary>
        public static long Allocated(Action action)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            action();
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
    }

    public static class Hex
    {
        public static string Of(byte[] data) { return BitConverter.ToString(data).Replace("-", "").ToLowerInvariant(); }

        /// <summary>Ignores spaces.</summary>
        public static byte[] Parse(string text)
        {
            text = text.Replace(" ", "");
            var data = new byte[text.Length / 2];
            for (int i = 0; i < data.Length; i++) data[i] = Convert.ToByte(text.Substring(2 * i, 2), 16);
            return data;
        }
    }
}
