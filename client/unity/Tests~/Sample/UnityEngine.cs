using System;
using System.Collections.Generic;

// As much of Unity's API as the sample and the SDK use, with what a test needs to see in it.
namespace UnityEngine
{
    public class Object
    {
        public static void Destroy(Object obj) => GameObject.Scene.Remove((GameObject)obj);
    }

    public class MonoBehaviour : Object { }

    public sealed class GameObject : Object
    {
        public static readonly List<GameObject> Scene = new List<GameObject>();

        public Transform transform { get; } = new Transform();

        public static GameObject CreatePrimitive(PrimitiveType type)
        {
            Scene.Add(new GameObject());
            return Scene[Scene.Count - 1];
        }
    }

    public class Transform
    {
        public Vector3 position { get; set; }
    }

    public enum PrimitiveType { Capsule }

    public enum KeyCode { Space }

    public struct Vector2
    {
        public float x, y;

        public Vector2(float x, float y) { this.x = x; this.y = y; }

        public Vector2 normalized
        {
            get
            {
                float length = (float)Math.Sqrt(x * x + y * y);
                return length == 0 ? this : new Vector2(x / length, y / length);
            }
        }
    }

    public struct Vector3
    {
        public float x, y, z;

        public Vector3(float x, float y, float z) { this.x = x; this.y = y; this.z = z; }

        public static Vector3 Lerp(Vector3 a, Vector3 b, float t) => new Vector3(a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t, a.z + (b.z - a.z) * t);
    }

    public static class Mathf
    {
        public static float Max(float a, float b) => Math.Max(a, b);

        public static float Atan2(float y, float x) => (float)Math.Atan2(y, x);
    }

    public static class Application
    {
        public static bool runInBackground { get; set; }

        public static string persistentDataPath { get; set; }
    }

    public static class Time
    {
        public static float deltaTime => 0.01f;
    }

    public static class Input
    {
        public static float Axes;

        public static float GetAxisRaw(string axisName) => Axes;

        public static bool GetKeyDown(KeyCode key) => false;
    }

    public static class PlayerPrefs
    {
        static readonly Dictionary<string, string> values = new Dictionary<string, string>();

        public static bool HasKey(string key) => values.ContainsKey(key);

        public static string GetString(string key) => values[key];

        public static void SetString(string key, string value) => values[key] = value;
    }

    public static class Debug
    {
        public static readonly List<string> Console = new List<string>();

        public static void Log(object message) => Console.Add(message.ToString());

        public static void LogWarning(object message) => Console.Add("warning: " + message);

        public static void LogException(Exception exception) => Console.Add("exception: " + exception);
    }
}
